"""Small made-up collections of labelled texts."""

from random import Random

import numpy as np
import pytest

WORDS = {
    "spam": "win free prize cash claim offer urgent voucher bonus discount winner deal",
    "ham": "dinner tonight mother school tomorrow home lunch sorry later movie sleep walk",
    "work": "meeting budget report deadline client agenda invoice project review slides",
    "спам": "выигрыш бесплатно приз деньги скидка срочно бонус акция подарок купон",
    "письмо": "ужин вечером мама школа завтра домой обед прости позже кино прогулка",
    "广告": "免费 中奖 现金 优惠 立即 领取 折扣 红包 促销 贷款",
    "家常": "晚饭 妈妈 学校 明天 回家 午饭 抱歉 电影 散步 睡觉",
}


def phrases(kind, count, seed=0, words=7):
    random, space = Random(f"{kind}{seed}"), "" if kind in ("广告", "家常") else " "
    return [space.join(random.choices(WORDS[kind].split(), k=words)) for _ in range(count)]


def trained(masks, count=60):
    """A training on phrases of each kind, labelled with its mask over the default frame."""
    from engine.text.training import train  # Every test run loads this file, and sklearn is slow.

    texts = [text for kind in masks for text in phrases(kind, count)]
    labels = np.repeat(np.uint8(list(masks.values())), count)
    return train(texts, labels, ("PC", "PNC", "IC", "INC"))


@pytest.fixture(scope="session")
def spam_model():
    return trained({"spam": 0b0101, "ham": 0b1010}).model


def literal_grams(text):
    padded = f" {text} "
    return [padded[i : i + n] for n in range(1, 6) for i in range(len(padded) - n + 1)]
