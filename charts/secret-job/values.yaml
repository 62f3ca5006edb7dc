# post-sync, before-account, before-binding or fixed
order: fixed
