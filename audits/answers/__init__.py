"""What the audits of people's answers share: scores, labels and answers, joined and checked."""

from scm.moved import keep_former_names

keep_former_names(__name__)
