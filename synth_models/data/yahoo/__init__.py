"""Prices from Yahoo Finance, through the optional yfinance package."""
