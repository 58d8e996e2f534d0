"""Whole studies: plan, train, test and store, one (speaker, fold) job at a time."""
