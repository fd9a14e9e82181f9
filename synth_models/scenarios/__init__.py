"""A fitted model at work: paths from a day's close, their dates and files, and the risk of a portfolio."""
