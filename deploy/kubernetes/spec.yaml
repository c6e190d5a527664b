extends: hotel
