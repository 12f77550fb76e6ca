"""Conversation memory: what is noted of each speaker, what outdates it, and training its writer."""
