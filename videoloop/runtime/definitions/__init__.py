"""What is run of each of transformers' models. Only a conversion and a GPU import these, and so torch."""
