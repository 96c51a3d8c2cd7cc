import unittest

from pricing import total


class Total(unittest.TestCase):
    def test_sum(self) -> None:
        self.assertEqual(total([150, 275]), 425)
