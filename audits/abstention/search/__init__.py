"""LORE's search for the nearest rows that the classifier answers differently."""
