"""Models of classes, and how they are built, trained and scored, with no estimator."""
