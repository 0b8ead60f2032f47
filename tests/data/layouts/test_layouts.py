"""Small releases with the folders, file names and columns of the public ones."""

import pytest

from cutis import CutisError, load_dataset

A, B, C, D = (f"ISIC_002430{k}" for k in range(4))
HAM = f"""lesion_id,image_id,dx,dx_type,age,sex,localization,dataset
HAM_0000001,{A},mel,histo,80.0,male,scalp,vidir_modern
HAM_0000001,{B},mel,histo,80.0,male,scalp,vidir_modern
HAM_0000002,{C},nv,follow_up,,unknown,back,vidir_molemax
HAM_0000003,{D},bcc,histo,55.0,female,face,rosendahl
"""


def photos(folder, ids=(A, B, C, D), suffix=".jpg"):
    return {f"{folder}/{name}{suffix}": name + suffix for name in ids}


def one_hot(key, classes, **marked):
    rows = [
        [name, *(str(float(c == mark)) for c in classes.split())] for name, mark in marked.items()
    ]
    return "\n".join(map(",".join, [[key, *classes.split()], *rows]))


HAM_PARTS = photos("HAM10000_images_part_1", (A, B)) | photos("HAM10000_images_part_2", (C, D))
RELEASES = {
    "HAM10000 from Dataverse": {
        "HAM10000_metadata": HAM,
        "ISIC2018_Task3_Test_GroundTruth.csv": HAM.replace("24", "35"),
        **HAM_PARTS,
        **photos("HAM10000_segmentations_lesion_tschandl", suffix="_segmentation.png"),
    },
    "HAM10000 from Kaggle": {
        "HAM10000_metadata.csv": HAM,
        "hmnist_8_8_L.csv": "pixel0000,pixel0001,label\n1,2,4\n",
        **HAM_PARTS,
        **{path.replace("HAM", "ham"): content for path, content in HAM_PARTS.items()},
    },
    "ISIC Archive": {
        "metadata.csv": f"""isic_id,attribution,diagnosis_1,diagnosis_2,diagnosis_3,lesion_id
{A},x,Malignant,Malignant melanocytic proliferations (Melanoma),"Melanoma, NOS",IL_1
{B},x,Malignant,Malignant melanocytic proliferations (Melanoma),,IL_1
{C},x,Benign,Flat melanotic pigmentations - not melanocytic nevus,Ephelis,
{D},x,Malignant,Malignant adnexal epithelial proliferations - Follicular,Basal cell carcinoma,
""",
        "attribution.txt": "Anonymous\n",
        "licenses/CC-0.txt": 'Creative "Commons\n\nCC0, 1.0, Universal\n',
        **photos(".", suffix=".JPG"),
    },
    "ISIC Archive, earlier": {
        "metadata.csv": f"""isic_id,benign_malignant,diagnosis,patient_id
{A},malignant,melanoma,IP_1
{B},,melanoma metastasis,IP_1
{C},benign,adnexal tumor,
{D},,basal cell carcinoma,
ISIC_0000009,,other,
""",
        **photos("."),
    },
    "ISIC 2017": {
        "ISIC-2017_Training_Part3_GroundTruth.csv": one_hot(
            "image_id",
            "melanoma seborrheic_keratosis",
            **{A: "melanoma", B: "melanoma", C: "", D: "seborrheic_keratosis"},
        ),
        "ISIC-2017_Training_Data/ISIC-2017_Training_Data_metadata.csv": (
            f"image_id,age_approximate,sex\n{A},55,female\n"
        ),
        **photos("ISIC-2017_Training_Data"),
        **photos("ISIC-2017_Training_Data", suffix="_superpixels.png"),
    },
    "ISIC 2019": {
        "ISIC_2019_Training_GroundTruth.csv": one_hot(
            "image",
            "MEL NV BCC AK BKL DF VASC SCC UNK",
            **{A: "MEL", B: "MEL", f"{C}_downsampled": "NV", D: "SCC"},
        ),
        "ISIC_2019_Training_Metadata.csv": (
            f"image,lesion_id\n{D},\n{C}_downsampled,\n{B},BCN_0000001\n{A},BCN_0000001\n"
        ),
        **photos("ISIC_2019_Training_Input/ISIC_2019_Training_Input", (A, B, D)),
        f"ISIC_2019_Training_Input/ISIC_2019_Training_Input/{C}_downsampled.jpg": f"{C}.jpg",
    },
    "ISIC 2020": {
        "train.csv": f"""image_name,patient_id,sex,diagnosis,benign_malignant,target
{A},IP_1,male,melanoma,malignant,1
{B},IP_1,male,melanoma,malignant,1
{C},IP_2,male,unknown,benign,0
{D},IP_3,male,atypical melanocytic proliferation,benign,0
ISIC_0000009,IP_2,male,unknown,benign,0
""",
        "ISIC_2020_Training_Duplicates.csv": f"image_name_1,image_name_2\n{C},ISIC_0000009\n",
        "sample_submission.csv": "image_name,target\nISIC_0000001,0\n",
        "test.csv": "image_name,patient_id,sex\nISIC_0000001,IP_9,male\n",
        **photos("jpeg/train", (A, B, C, D, "ISIC_0000009")),
        **photos("train", suffix=".dcm"),
    },
    "ISIC 2024": {
        "train-metadata.csv": f"""isic_id,target,patient_id,lesion_id,iddx_1,iddx_2,iddx_3
{A},1,IP_1,IL_1,Malignant,Malignant melanocytic proliferations (Melanoma),Melanoma in situ
{B},1,IP_1,IL_2,Malignant,Malignant melanocytic proliferations (Melanoma),Melanoma Invasive
{C},0,IP_2,,Benign,,
{D},0,IP_3,IL_3,Indeterminate,Indeterminate epidermal proliferations,Solar or actinic keratosis
""",
        "sample_submission.csv": "isic_id,target\nISIC_0000001,0.3\n",
        **photos("train-image/image"),
    },
    "MILK10k": {
        "MILK10k_Training_GroundTruth.csv": one_hot(
            "lesion_id",
            "AKIEC BCC BEN_OTH BKL DF INF MAL_OTH MEL NV SCCKA VASC",
            IL_1="MEL",
            IL_2="INF",
            IL_3="MAL_OTH",
        ),
        "MILK10k_Training_Metadata.csv": (
            f"lesion_id,isic_id\nIL_1,{A}\nIL_1,{B}\nIL_2,{C}\nIL_3,{D}\n"
        ),
        "MILK10k_Test_Metadata.csv": "lesion_id,isic_id\nIL_9,ISIC_0000009\n",
        **photos("MILK10k_Training_Input/IL_1", (A, B)),
        **photos("MILK10k_Training_Input/IL_2", (C,)),
        **photos("MILK10k_Training_Input/IL_3", (D,)),
    },
    "PAD-UFES-20": {
        "metadata.csv": """patient_id,lesion_id,diagnostic,img_id
PAT_1,7,MEL,PAT_1_7_1.png
PAT_1,8,MEL,PAT_1_8_1.png
PAT_2,7,SEK,PAT_2_7_1.png
PAT_3,9,ACK,PAT_3_9_1.png
""",
        "images/imgs_part_1/imgs_part_1/PAT_1_7_1.png": f"{A}.jpg",
        "images/imgs_part_1/imgs_part_1/PAT_1_8_1.png": f"{B}.jpg",
        "images/imgs_part_2/imgs_part_2/PAT_2_7_1.png": f"{C}.jpg",
        "images/imgs_part_3/imgs_part_3/PAT_3_9_1.png": f"{D}.jpg",
    },
    "derm7pt": {
        "release_v0/meta/meta.csv": (
            "case_num,diagnosis,level_of_diagnostic_difficulty,clinic,derm,case_id,notes\n"
            "1,melanoma (in situ),low,FCl/Fcl068.jpg,FCL/Fcl067.jpg,,\n"
            "2,melanosis,high,NEL/Nel026.jpg,NEL/Nel026.jpg,,\n"
            "3,miscellaneous,low,,Ael/Ael001.jpg,,\n"
        ),
        "release_v0/meta/train_indexes.csv": "indexes\n0\n",
        "release_v0/images/FCL/Fcl067.jpg": f"{A}.jpg",
        "release_v0/images/FCL/Fcl068.jpg": f"{B}.jpg",
        "release_v0/images/NEL/Nel026.jpg": f"{C}.jpg",
        "release_v0/images/Ael/Ael001.jpg": f"{D}.jpg",
    },
    "BCN20000": {
        "bcn_20k_train.csv": f"""bcn_filename,age_approx,diagnosis,lesion_id,capture_date,split
{A}.jpg,55.0,MEL,BCN_0000001,2012-05-16,train
{B}.jpg,55.0,MEL,BCN_0000001,2012-05-16,train
{C}.jpg,30.0,NV,BCN_0000002,2014-01-20,train
{D}.jpg,70.0,BKL,BCN_0000003,2015-03-02,train
""",
        "bcn_20k_test.csv": "bcn_filename,age_approx,split\nBCN_9.jpg,40.0,test\n",
        **photos("bcn_20k_train"),
    },
    "Derm12345": {
        "derm12345_metadata_train.csv": (
            "image_id,patient_id,super_class,malignancy,main_class_1,main_class_2,sub_class,label\n"
            f"{A},PID_1,melanocytic,malignant,melanoma,melanoma,acral_nodular,anm\n"
            f"{B},PID_1,melanocytic,malignant,melanoma,melanoma,lentigo_maligna,lm\n"
            f"{C},PID_2,melanocytic,benign,banal,compound,acral,acb\n"
            f"{D},PID_3,nonmelanocytic,indeterminate,keratinocytic,keratinocytic,actinic,ak\n"
        ),
        **photos("train"),
    },
    "MIDAS": {
        "release_midas.csv": f""",midas_record_id,midas_file_name,midas_path,midas_melanoma
0,1,{A}.jpg,malignant- melanoma,no
1,1,{B}.jpg,malignant- melanoma,no
2,2,{C}.jpg,malignant- ak,yes
3,3,{D}.jpg,"other- non-neoplastic, inflammatory, infectious",no
4,3,control.jpg,,no
""",
        **photos("."),
    },
    "DDI": {
        "ddi_metadata.csv": f""",DDI_ID,DDI_file,skin_tone,malignant,disease
0,1,{A}.jpg,56,True,melanoma-in-situ
1,2,{B}.jpg,12,True,nodular-melanoma-(nm)
2,3,{C}.jpg,34,False,eccrine-poroma
3,4,{D}.jpg,56,True,leukemia-cutis
""",
        **photos("."),
    },
    "Fitzpatrick17k": {
        "fitzpatrick17k.csv": f"""md5hash,label,nine_partition_label,three_partition_label
{A},superficial spreading melanoma ssm,malignant melanoma,malignant
{B},lentigo maligna,malignant melanoma,malignant
{C},actinic keratosis,malignant epidermal,malignant
{D},dariers disease,genodermatoses,non-neoplastic
""",
        **photos("images"),
    },
    "PH2": {
        "PH2_dataset.csv": f"""Legend,,,,,
,,Clinical Diagnosis,,,Colors
Image Name,Histological Diagnosis,Common Nevus,Atypical Nevus,Melanoma,White
{A},Nodular Melanoma,,,X,X
{B},,,,X,
{C},Blue Nevus,X,,,
{D},,,X,,X
""",
        **photos("PH2 Dataset images"),
    },
}
WITHOUT_IDS = ("ISIC 2017", "DDI", "Fitzpatrick17k", "PH2")


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    return folder


@pytest.mark.parametrize(
    ("release", "given"),
    [
        *((release, ".") for release in RELEASES),
        ("HAM10000 from Dataverse", "HAM10000_metadata"),
        ("ISIC 2017", "ISIC-2017_Training_Part3_GroundTruth.csv"),
        ("ISIC 2019", "ISIC_2019_Training_GroundTruth.csv"),
        ("ISIC 2019", "ISIC_2019_Training_Metadata.csv"),
        ("ISIC 2020", "train.csv"),
        ("MILK10k", "MILK10k_Training_GroundTruth.csv"),
        ("MILK10k", "MILK10k_Training_Metadata.csv"),
        ("derm7pt", "release_v0"),
        ("derm7pt", "release_v0/meta"),
        ("derm7pt", "release_v0/meta/meta.csv"),
    ],
)
def test_a_release_loads_with_no_options(tmp_path, release, given):
    dataset = load_dataset(write(tmp_path, RELEASES[release]) / given)
    assert [path.read_text()[:-4] for path in dataset.cases["content"]] == [A, B, C, D]
    assert all(path.suffix != ".dcm" for path in dataset.cases["content"])
    assert list(dataset.truth["melanoma"]) == [1, 1, 0, 0]
    assert list(dataset.groups) == ([0, 1, 2, 3] if release in WITHOUT_IDS else [0, 0, 1, 2])


@pytest.mark.parametrize(("tested", "split"), [(0, ["test", "test", "valid", "train"]), (3, None)])
def test_derm7pt_has_its_official_split_if_the_lists_fit_the_table(tmp_path, tested, split):
    parts = {"train": 2, "valid": 1, "test": tested}
    lists = {f"release_v0/meta/{p}_indexes.csv": f"indexes\n{row}\n" for p, row in parts.items()}
    dataset = load_dataset(write(tmp_path, RELEASES["derm7pt"] | lists) / "release_v0")
    assert dataset.table.to_dict("list").get("split") == split


def test_unreadable_metadata_does_not_silently_lose_the_groups(tmp_path):
    write(tmp_path, RELEASES["ISIC 2019"] | {"ISIC_2019_Training_Metadata.csv": 'image\n"a\nb'})
    with pytest.raises(CutisError, match="Metadata"):
        load_dataset(tmp_path)


def test_one_hot_rows_have_one_mark(tmp_path):
    write(tmp_path, {"t.csv": "image_id,melanoma,seborrheic_keratosis\na,0,1\nb,1,1\n"})
    with pytest.raises(CutisError, match=r"row 3: .* at most one 1"):
        load_dataset(tmp_path)


def test_overlapping_releases_count_an_image_once(tmp_path):
    ham = write(tmp_path / "ham", RELEASES["HAM10000 from Kaggle"])
    dataset = load_dataset(ham, write(tmp_path / "isic", RELEASES["ISIC 2019"]))
    assert list(dataset.cases["image"]) == [A, B, C, D]
    assert {row.reason for row in dataset.left_out} == {"the image is already listed"}


def test_a_folder_of_datasets_is_not_guessed_at(tmp_path):
    write(tmp_path / "ham", RELEASES["HAM10000 from Kaggle"])
    write(tmp_path / "pad", RELEASES["PAD-UFES-20"])
    with pytest.raises(CutisError, match="several tables of labels"):
        load_dataset(tmp_path)


def test_own_labels_come_before_a_release_and_results_are_passed_over(tmp_path):
    own = f"image,diagnosis,p_value\n{A},nevus,0.1\n"
    scores = f"image,decision,p_melanoma,diagnosis\n{B},refer,0.9,nevus\n"
    write(tmp_path, RELEASES["HAM10000 from Kaggle"] | {"labels.csv": own, "scores.csv": scores})
    assert list(load_dataset(tmp_path).cases["image"]) == [A]


def test_class_folders_below_a_name_and_a_split(tmp_path):
    places = ["train/Benign", "train/malignant/melanoma", "test/malignant", "test", "masks/Benign"]
    files = {f"melanoma_study/{place}/1.jpg": place for place in places}
    dataset = load_dataset(write(tmp_path, files | {"melanoma_study/train/Benign/._1.jpg": ""}))
    found = sorted(zip(dataset.cases["diagnosis"], dataset.column("folder"), strict=True))
    assert found == [("benign", "train"), ("malignant", "test"), ("melanoma", "train")]
    assert [row.reason for row in dataset.left_out] == ["no diagnosis"]


@pytest.mark.parametrize("pattern", ["{kind}/P{k}/visit 1/a.jpg", "train/P{k}/{kind}/a.jpg"])
def test_case_folders_are_groups_across_classes(tmp_path, pattern):
    files = {pattern.format(kind=kind, k=k): "" for kind in ("mel", "nv") for k in range(5)}
    dataset = load_dataset(write(tmp_path, files))
    assert (len(dataset), len(set(dataset.groups)), dataset.y.sum()) == (10, 5, 5)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("nevus/MM", "name different diagnoses"),
        ("other", '"other"'),
        ("malignant/benign 2019", '"benign 2019"'),
        ("malignant/melanoma ruled out", '"melanoma ruled out"'),
    ],
)
def test_an_unclear_class_folder_is_named(tmp_path, other, message):
    with pytest.raises(CutisError, match=message):
        load_dataset(write(tmp_path, {"melanoma/a.jpg": "", f"{other}/b.jpg": ""}))


def test_numbered_folders_and_case_folders_may_mention_a_diagnosis(tmp_path):
    batches = write(tmp_path / "batches", {"mel/melanoma 2/a.jpg": "", "nv/nevus_2019/a.jpg": ""})
    assert list(load_dataset(batches).cases["diagnosis"]) == ["melanoma", "nevus"]
    files = {f"{kind}/P{k} Bowen/a.jpg": "" for kind in ("mel", "nv") for k in range(5)}
    assert load_dataset(write(tmp_path / "cases", files)).y.sum() == 5


@pytest.mark.parametrize(
    ("path", "images", "groups", "melanomas"),
    [
        ("ham10000", 2328, 1634, 612),
        ("milk10k", 1190, 595, 394),
        ("milk10k/MILK10k_Training_GroundTruth.csv", 1190, 595, 394),
        ("isic_uda1", 339, 339, 103),
    ],
)
def test_real_datasets(real_data, path, images, groups, melanomas):
    dataset = load_dataset(real_data / path)
    assert (len(dataset), len(set(dataset.groups))) == (images, groups)
    assert dataset.truth["melanoma"].sum() == melanomas
    assert all(file.parent.name == "images" for file in dataset.cases["content"])
