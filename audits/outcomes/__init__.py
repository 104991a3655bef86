"""What the audits of people's outcomes share: their columns, and the words and pictures for a change in an outcome."""
