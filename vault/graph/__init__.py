"""Entities and relations. Each record rests on one memory, and is seen only while that memory is."""
