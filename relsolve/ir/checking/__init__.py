"""The rules of the language. Each is a function of one `Checker`, which holds the state; `rules` lists them."""
