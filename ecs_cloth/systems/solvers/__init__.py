"""The working memory with which `Relax` solves each kind of cloth."""
