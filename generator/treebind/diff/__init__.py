"""Tells whether Python code written against one surface still works, and behaves the same, on another."""
