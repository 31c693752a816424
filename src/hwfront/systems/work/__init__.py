"""This package says what work asks of a component: its visits, a multiply's tiles, and a network's layers."""
