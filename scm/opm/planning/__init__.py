"""What to expect of a deployment: the power of a trial of it, and rounds of retraining."""
