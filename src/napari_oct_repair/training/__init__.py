"""Training, adapting and checking models, all without labels."""
