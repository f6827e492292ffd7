"""Does EEG add to MRI in my cohort, and can I trust the number?"""

__version__ = "0.2.0"
