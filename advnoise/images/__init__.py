"""Reading and writing photos, edits, and previews."""
