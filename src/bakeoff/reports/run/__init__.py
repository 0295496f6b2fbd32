"""What a person reads about one run or race. `run_report` puts the other parts together."""
