"""The audit: an index of all transcripts, its analysis and its renderers."""
