"""Running the tasks that are due, from `synth run` or under Dagster's daemon."""
