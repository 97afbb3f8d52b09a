"""The stripe widget's vessel measures."""
