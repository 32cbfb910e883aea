"""The published method, "Adaptive Data Selection-Based Machine Learning Algorithm for Prediction of Component
Obsolescence": it learns from ended parts alone, and gives one life per part, whatever its age."""
