"""What is predicted, and so how to stratify and how to score."""
