config:
  protected_fraction_of_fair_share: 1.1
