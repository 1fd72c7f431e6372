"""Robust TCAV: does an image classifier rely on a concept, and how far can that answer be trusted?"""
