"""The command line. Commands import the model only when they run, so that help is quick."""
