"""From a contract to what a deployment needs: profiles, comparisons and guards."""
