"""The `cases` rung: polynomial inequalities, solved by case splits."""
