"""The checker's rules, one module per stage. They judge a transcript, which `talk.checker` records."""
