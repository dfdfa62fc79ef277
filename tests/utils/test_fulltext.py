"""Which words count as the same, in any language."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from videoloop.utils.fulltext import TextIndex


def count(query, *texts):
    index = TextIndex(texts)
    wanted = index.parse(query)
    return len(index.find(*wanted.whole)) if wanted.whole else 0


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("harbours", "The harbour."),
        ("Haus", "Wir wohnen in alten Häusern."),
        ("médico", "Ayer hablé con los médicos."),
        ("cancion", "Cantamos muchas canciones en la fiesta."),
        ("cheval", "Nous avons vu des chevaux."),
        ("école", "Il va à l'école."),
        ("lekarz", "Wczoraj rozmawiałem z lekarzem."),
        ("bütçe", "Bütçeyi yarın konuşalım."),
        ("istanbul", "İSTANBUL'da"),
        ("врач", "Я говорил с врачом."),
        ("елка", "Мы поставили ёлку."),
        ("замок", "Это за\u0301мок."),
        ("лікар", "Я говорив з лікарем."),
        ("δρομος", "Οι δρόμοι είναι άδειοι."),
        ("قطار", "ذهبنا بالقطار."),
        ("كتاب", "القلم والكتاب"),
        ("مصر", "زُرْتُ مِصْرَ."),
        ("احمد", "وصل أحمد أمس."),
        ("كتاب", "این کتاب\u200cها خوب است"),
        ("תקציב", "דיברנו על הַתַּקְצִיב"),
        ("किताब", "मेरी किताबें यहाँ हैं"),
        ("घर", "घरों में"),
        ("งบประมาณ", "เราจะทบทวนงบประมาณอีกครั้ง"),
        ("ตำรวจ", "โทรหาตำรวจ\nเดี๋ยวนี้"),
        ("มหาวิทยาลัย", "ฉันไปมหาวิท\nยาลัย"),
        ("数据库", "下個月要遷移數據庫。"),
        ("護照", "请记得带护照"),
        ("飞机", "我们要换飞 机票"),
        ("食べる", "寿司を食べました"),
        ("ｶﾒﾗ", "このカメラは"),
        ("예산", "예산을 검토합니다"),
        ("예산은", "예산을 검토합니다"),
        ("Lodz", "in Łódź"),
        ("Łódź", "in Lodz"),
        ("coeur", "Cœur"),
        ("pho", "phở"),
        ("strasse", "Straße"),
        ("twenty five", "We hired 25 people."),
        ("25", "We hired twenty-five people."),
        ("1500", "It is $1,500.00 a month."),
        ("1,500", "It is fifteen hundred a month."),
        ("one thousand five hundred", "1.500 Euro"),
        ("1500", "Il coûte 1\u202f500 euros."),
        ("1 500", "It is 1500."),
        ("150000", "It is 1,50,000 rupees."),
        ("105", "It is a hundred and five."),
        ("2024", "back in twenty twenty-four"),
        ("nineteen eighty four", "back in 1984"),
        ("three point five", "It is 3,5 metres."),
        ("25", "Wir haben fünfundzwanzig Leute eingestellt."),
        ("veinticinco", "Contratamos a 25 personas este año."),
        ("двадцать пять", "Мы наняли 25 человек."),
        ("25", "我们雇了二十五个人"),
        ("25", "لدينا ٢٥ موظفا"),
        ("C++", "Why we chose C++17"),
        ("c#", "C#, of course"),
        (".NET", "Built on ASP.NET"),
        ("node.js", "We use Node JS"),
        ("3.11", "Python3.11.7"),
        ("GPT-4", "GPT4 is out"),
        ("USA", "the U.S.A. is"),
        ("U.S.", "the US is"),
        ("Disney", "It is on Disney+"),
        ("user id", "the user_id column"),
        ('"red tape"', "Too much RED-tape."),
        ("“25 people”", "twenty five people"),
        ("読む", "本を読みました"),
        ("liječnik", "Dobro jutro svima. Bio sam s liječnikom."),
        ("ışık", "IŞIK"),
        ("Lódz", "Łódź"),
        ("hòa", "Hoà bình"),
        ("București", "Bucureşti"),
        ("हिंदी", "हिन्दी भाषा"),
        ("ילד", "נסענו עם הילדים"),
        ("משפחה", "חברים ומשפחה"),
        ("צהל", "דובר צה״ל"),
        ("발표하다", "예산을 발표했습니다"),
        ("email", "an e-mail"),
        ("Datenschutz", "der Daten-\nschutz"),
        ("nodejs", "Node.js"),
        ("dont", "I don't"),
        ("Q&A", "the Q and A"),
        ("2 million", "two million"),
        ("two million", "$2 million"),
        ("2,500,000", "2.5 million"),
        ("2 Millionen", "Wir haben dafür zwei Millionen ausgegeben."),
        ("fifteen hundred dollars a month", "$1,500 a month"),
        ("1500 dollars a month", "fifteen hundred dollars a month"),
        ("15 percent", "up 15%"),
        ("21st", "the twenty-first"),
        ("third floor", "the 3rd floor"),
    ],
)
def test_the_same_word_is_found(query, text):
    assert count(query, text) == 1


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("ช้าง", "ข้างหลังได้ยินไหมครับ"),
        ("มา", "งบประมาณ"),
        ("दिन", "दान"),
        ("कल", "कला और कली"),
        ("पानी", "पान"),
        ("phở", "phố"),
        ("数据库", "数据在仓库里"),
        ("C++", "Plan C"),
        ("C", "C++ and C#"),
        (".NET", "a safety net"),
        ("3.11", "3 rooms, 11 chairs"),
        ("3.1", "Python 3.10 and 3.11"),
        ("500", "It is $1,500."),
        ("20", "twenty five"),
        ("5", "twenty five"),
        ("100", "two hundred"),
        ("007", "seven"),
        ("point point five", "0.5"),
        ("plane", "Quarterly plan and revenue"),
        ('"red tape"', "red tapes, and a red pen on the tape"),
        ('"the Who"', "who is the drummer"),
        ("»red tape«", "red tapes"),
        ("行く", "銀行に"),
        ("bán", "bàn"),
        ("사과", "회사 과장님"),
        ("notable", "no table"),
        ("well", "we'll"),
        ("15 percent", "15 people"),
        ("3 million", "3 people"),
    ],
)
def test_another_word_is_not(query, text):
    assert count(query, text) == 0


def test_a_hyphen_or_a_unit_may_lie_across_two_texts():
    assert count("Datenschutz", "der Daten-", "schutz") == count("5 dollars", "It is five", "dollars.") == 1


def test_a_language_that_comes_later_is_stemmed_too():
    index = TextIndex(["The ferry is late, and that is what you have to know."])
    index.extend(["Wir haben gestern lange über die neuen Verträge gesprochen."])
    assert index.search("Vertrag") == [1] and index.search("ferries") == [0]


def test_a_phrase_ranks_above_its_words_apart():
    assert TextIndex(["A red pen, a red box, tape and tape.", "There was far too much red tape."]).search(
        "red tape"
    ) == [1, 0]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.text(max_size=30) | st.text("0123456789.,'+#- aeC数のال\"", max_size=12))
def test_any_text_finds_itself(text):
    index = TextIndex([text])
    assert index.search(text) == ([0] if index.lines[0] else [])
