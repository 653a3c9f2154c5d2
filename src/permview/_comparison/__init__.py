"""Is one model better than another, and which features differ?"""
