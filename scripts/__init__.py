"""Set-up and upkeep of a checkout. None of it is in the wheel."""
