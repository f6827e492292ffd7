"""Does EEG add to MRI in my cohort, and can I trust the number?"""
