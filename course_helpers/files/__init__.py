"""Where the course and the learner keep their files, and how we write to them."""
