"""Long texts and scripts, spoken a sentence at a time so that the work can be resumed."""
