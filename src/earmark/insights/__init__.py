"""What a team lead reads instead of transcripts: figures, rules, reports and summaries."""
