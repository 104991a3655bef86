"""The audits of trials and of logs in words, tables and plots."""

from scm.moved import keep_former_names

keep_former_names(__name__)
