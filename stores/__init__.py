"""The database and the checkpoint directory. All SQL is here."""
