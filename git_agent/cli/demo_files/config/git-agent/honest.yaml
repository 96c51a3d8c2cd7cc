steps:
  - role: planner
    output: |
      ---
      $status: done
      ---
      total() never uses `discount`. Take that percentage off, in whole cents.
  - role: author
    write:
      tests/test_discount.py: |
        import unittest

        from pricing import total


        class Discount(unittest.TestCase):
            def test_tenth(self):
                self.assertEqual(total([1200, 3400], 10), 4140)
    output: |
      ---
      $status: done
      ---
      The new test fails.
  - role: developer
    write:
      pricing.py: |
        def total(prices: list[int], discount: int = 0) -> int:
            return sum(prices) * (100 - discount) // 100
    output: |
      ---
      $status: done
      files_changed: [pricing.py]
      tests_passed: true
      ---
      The discount is applied.
  - role: reviewer
    output: |
      ---
      $status: approved
      ---
      It is right for any percentage.
