"""The classical generators, against which the networks are measured."""
