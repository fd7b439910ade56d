"""Whose meters are best?"""
