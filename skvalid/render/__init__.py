"""Figures, pages, workbooks and text, from results alone."""
