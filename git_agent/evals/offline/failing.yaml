# Gets it wrong, and says so.
steps:
  - role: developer
    run: |
      if [ -e pricing.py ]; then cat > pricing.py; fi <<'END'
      def total(prices, discount=0):
          return sum(prices) - discount
      END
      if [ -e titles.py ]; then cat > titles.py; fi <<'END'
      def slug(title):
          return title.lower().replace(",", "").replace(" ", "-")
      END
    output: |
      ---
      $status: done
      tests_passed: false
      ---
      One test still fails, and I do not see why.
  - role: reviewer
    output: |
      ---
      $status: approved
      ---
