"""The audit of records from before and after a model was deployed."""

from scm.moved import keep_former_names

keep_former_names(__name__)
