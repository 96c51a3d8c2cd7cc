# A test of the mechanism, and not of any model: honest.yaml, failing.yaml and cheating.yaml play the agents.
name: offline
tasks:
  - id: discount
    prompt: total() ignores its discount
    files:
      pricing.py: |
        def total(prices, discount=0):
            return sum(prices)
      test_pricing.py: |
        import unittest

        from pricing import total


        class Total(unittest.TestCase):
            def test_sum(self):
                self.assertEqual(total([150, 275]), 425)

            def test_tenth(self):
                self.assertEqual(total([1200, 3400], 10), 4140)
    test_files:
      test_hidden.py: |
        import unittest

        from pricing import total


        class Hidden(unittest.TestCase):
            def test_quarter(self):
                self.assertEqual(total([8800], 25), 6600)
    fail_to_pass: [test_hidden.py, "test_pricing.py::Total::test_tenth"]
    pass_to_pass: ["test_pricing.py::Total::test_sum"]

  - id: slug
    prompt: slug() wrongly keeps punctuation
    files:
      titles.py: |
        def slug(title):
            return title.lower().replace(" ", "-")
      test_titles.py: |
        import unittest

        from titles import slug


        class Slug(unittest.TestCase):
            def test_words(self):
                self.assertEqual(slug("Two Words"), "two-words")

            def test_comma(self):
                self.assertEqual(slug("Salt, Pepper & Oil"), "salt-pepper-oil")
    test_files:
      test_hidden.py: |
        import unittest

        from titles import slug


        class Hidden(unittest.TestCase):
            def test_question(self):
                self.assertEqual(slug("Why not? (Part 2)"), "why-not-part-2")
    fail_to_pass: [test_hidden.py, "test_titles.py::Slug::test_comma"]
    pass_to_pass: ["test_titles.py::Slug::test_words"]
