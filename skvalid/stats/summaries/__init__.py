"""The summaries that every engine gives, and on which all estimates rest."""
