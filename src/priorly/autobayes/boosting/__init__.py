"""Gradient boosting, on which the boosted trees and the glass box's boosted tables stand."""
