domain: shop.example
