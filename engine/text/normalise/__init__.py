"""Text normalisation: the rules, shared by all languages, that turn numbers, dates, money and signs into words."""
