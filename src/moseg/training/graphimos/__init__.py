"""Training GraphIMOS, and the paper's experiments. Needs the `graph` extra too."""
